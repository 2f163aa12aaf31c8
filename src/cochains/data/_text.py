from cochains.io import suffix_of as suffix_of
