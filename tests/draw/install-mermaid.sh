#!/bin/sh
# Puts Mermaid's browser bundle, which needs no other package, where the tests look for it.
set -eu
cd "$(dirname "$0")/../.."
mkdir -p target/mermaid
cd target/mermaid
archive=$(npm pack --silent mermaid@13.0.0)
tar -xzf "$archive" --strip-components=2 package/dist/mermaid.min.js
rm "$archive"
