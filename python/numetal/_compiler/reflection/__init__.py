"""Works out a kernel's signature, as Metal's reflection would give it."""
