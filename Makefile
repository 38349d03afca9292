TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dray
BUILD ?= build

# An environment's folder is named after its list of packages, so a changed list installs afresh.
environment = $(TOOLS)/$(1)-$(firstword $(shell cksum < tools/environments/$(1).yml))
BUILD_TOOLS := $(call environment,build)
UNIT_TOOLS := $(call environment,unit)
MYSQL_TOOLS := $(call environment,mysql)

export CCACHE_DIR := $(TOOLS)/ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true

CMAKE := PATH="$(BUILD_TOOLS)/bin:$$PATH" $(BUILD_TOOLS)/bin/cmake
JOBS ?= $(shell nproc)

.PHONY: all unit

all: $(BUILD)/build.ninja
	@$(CMAKE) --build $(BUILD) -j $(JOBS) --target program

unit: $(BUILD)/build.ninja | $(UNIT_TOOLS)/.installed
	@$(CMAKE) -B $(BUILD) -DDRAY_TEST_LIBRARIES=$(UNIT_TOOLS) --log-level=WARNING > /dev/null
	@$(CMAKE) --build $(BUILD) -j $(JOBS) --target unit_tests

$(BUILD)/build.ninja: $(BUILD_TOOLS)/.installed
	@$(CMAKE) --fresh -B $(BUILD) -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH=$(BUILD_TOOLS) \
	  -DCMAKE_CXX_COMPILER=$(BUILD_TOOLS)/bin/x86_64-conda-linux-gnu-g++ \
	  -DCMAKE_CXX_COMPILER_LAUNCHER=$(BUILD_TOOLS)/bin/ccache

$(TOOLS)/%/.installed:
	micromamba create -y -q -p $(@D) -f tools/environments/$(firstword $(subst -, ,$*)).yml
	@touch $@
