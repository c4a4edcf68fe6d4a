//! What a change to a protocol means for the roles that are deployed.
