"""The command line. Its modules import the library only inside a command, to start at once."""
