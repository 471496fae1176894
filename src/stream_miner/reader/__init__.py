"""Follows the published rules, and shows them one whole version at a time."""
