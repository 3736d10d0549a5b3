"""From files and frames to tables and arrays."""
