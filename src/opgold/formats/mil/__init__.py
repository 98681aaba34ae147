"""MIL, the language of Core ML's ML Programs, held as calls to coremltools' Builder."""
