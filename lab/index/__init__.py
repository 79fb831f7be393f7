"""Indexes over a selection of scopes. All are derived from the store, and update in place."""
