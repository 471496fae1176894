"""The stored baskets, with their ids, windows and indexes."""
