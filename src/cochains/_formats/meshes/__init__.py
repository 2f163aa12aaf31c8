"""Files of meshes, and of the labels of their simplices."""
