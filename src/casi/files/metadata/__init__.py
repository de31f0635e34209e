"""Metadata blocks, kept as they are but for whatever could still show the unedited picture.

Each `scrub` takes a block, returns the clean one, and adds the names of what it removed to `dropped`.
"""
