"""The renderers that need Python, and come with Brine."""
