.PHONY: demo

$(BUILD)/demo-workload: fixtures/workloads/shares.c fixtures/workloads/workload.h | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -O2 -fomit-frame-pointer -pthread $(WARNINGS) $< -o $@

demo: all $(BUILD)/demo-workload
	@tools/demo $(BUILD)
