"""What the interpreter needs in order to follow each library: its names and its base classes."""
