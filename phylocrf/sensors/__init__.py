"""The features of the CRF. Each family is one Sensor, in a file of its own."""
