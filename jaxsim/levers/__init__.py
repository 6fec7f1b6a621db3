"""What a platform or regulator can change besides the menu."""
