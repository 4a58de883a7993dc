"""Deciding approvals, through the API and through the page that a link leads to."""
