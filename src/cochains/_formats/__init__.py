"""Readers and writers of files, with a folder for each kind of data."""
