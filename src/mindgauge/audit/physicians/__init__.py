"""A judge against physicians' public labels."""
