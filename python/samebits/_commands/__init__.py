"""The command `samebits`: a module for each of its words."""
