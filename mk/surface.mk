# Records additions to the public surface in qa/fixtures/surface. It removes and changes nothing.

.PHONY: surface
surface: all test-programs
	QA_RECORD=yes BUILD=$(BUILD) qa/run qa/system/surface.sh:as_recorded
