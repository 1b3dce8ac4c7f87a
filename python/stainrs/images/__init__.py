"""Images as users hold them: their containers, layouts and depth, and their optical density."""
