# tests/scale.py measures peak memory with time(1).
ifneq ($(filter test test-sanitized bench,$(MAKECMDGOALS)),)
PACKAGES += time
endif
