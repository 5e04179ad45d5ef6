"""One module for each file format. Only here are coordinates ever other than 0-based and half-open."""
