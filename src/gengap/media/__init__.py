"""Images and texts: their properties, the marks that give labels away, and edits that repair them."""
