"""Tests of a judge's bias: changed replies, and other judges."""
