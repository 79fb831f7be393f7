"""Video beneath the APIs: saving frames, storing and erasing clips, and answering questions.

Import the module that you need. `catalog` and `library` load no video library; the others do.
"""
