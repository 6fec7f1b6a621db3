"""What the platform offers: split rules and menus."""
