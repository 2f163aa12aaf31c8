"""What opens the files and pickles of earlier releases. It handles plain data, not our classes."""
