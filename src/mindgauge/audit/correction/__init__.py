"""A judge against a team's reviews of a sample, and the score corrected by them."""
