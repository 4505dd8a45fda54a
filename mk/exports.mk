# What `rep --format pprof` is built from, and the real programs that the tests open exports with.
PACKAGES += libprotobuf-c-dev protobuf-c-compiler
LIBRARIES += -lprotobuf-c

ifneq ($(filter test test-sanitized,$(MAKECMDGOALS)),)
# Node's own packages include npm, and conflict with Debian's.
PACKAGES += golang-go $(if $(shell command -v npm),,npm)
endif

$(BUILD)/%.pb-c.c $(BUILD)/%.pb-c.h: report/exports/%.proto | $(AFTER_DEPS)
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/obj/report/exports/pprof.o $(BUILD)/tidy/report/exports/pprof.c.ok: $(BUILD)/pprof.pb-c.h
$(BUILD)/librep.a: $(call objects_of,$(BUILD)/pprof.pb-c.c)

$(BUILD)/npm/node_modules/speedscope/package.json: | $(AFTER_DEPS)
	npm install --loglevel error --no-fund --prefix $(BUILD)/npm --ignore-scripts --no-audit speedscope@1.25.0

test-programs: $(BUILD)/npm/node_modules/speedscope/package.json
