- id: mpst-check
  name: mpst check
  description: Prove protocols free of deadlock, orphaned sends and races.
  entry: mpst check .
  language: rust
  files: \.(proto|mpst|scr|nuscr)$
  # A change to an import can break a file that did not change.
  pass_filenames: false
- id: mpst-fmt
  name: mpst fmt
  description: Put protocols in the canonical layout.
  entry: mpst fmt .
  language: rust
  files: \.(proto|mpst)$
  # A folder walk skips Protocol Buffers files; a named one is an error.
  pass_filenames: false
