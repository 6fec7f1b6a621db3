"""The search for the best menu, and its confirmation on users whom the search did not count."""
