"""Plain torch modules and their checkpoints."""
