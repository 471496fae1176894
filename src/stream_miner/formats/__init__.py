"""Messages and files, read into the types of the mining core and written from them."""
