"""What can be studied. Each module here defines `KIND`, and its name is a file's `kind`."""
