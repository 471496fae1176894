"""Arrays as bytes with a version and a checksum, and the files that hold them."""
