"""What goes on the rules topic and the model topic. No I/O: the service sends and reads the records."""
