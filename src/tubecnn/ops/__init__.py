"""Pure functions on boxes, tubes and feature cubes."""
