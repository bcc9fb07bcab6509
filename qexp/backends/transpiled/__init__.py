"""Running circuits as a device would: transpiling, shots and error mitigation."""
