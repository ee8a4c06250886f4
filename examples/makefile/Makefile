# An ordinary Makefile for three compilers. Nothing in it knows of offcc.
#
#   make CXX=offcc openmp                  runs anywhere, on OpenMP's host device
#   make NVCC=offcc cuda
#   OFFCC_MODEL=hip make HIPCC=offcc hip
#
# Each builds build/MODEL/series. Its kernel calls a device function in an archive, so each needs a device link.

NVCC ?= nvcc
HIPCC ?= hipcc
CUDA_ARCH ?= sm_80
HIP_ARCH ?= gfx90a
OPENMP_TARGET ?= -fopenmp-targets=$(shell uname -m)-pc-linux-gnu
CXXFLAGS ?= -O2 -std=c++17

MODELS = openmp cuda hip
.PHONY: $(MODELS) clean
.SECONDARY:

$(MODELS): %: build/%/series

build/openmp/%: COMPILER = $(CXX) -fopenmp $(OPENMP_TARGET) -Wall
build/cuda/%: COMPILER = $(NVCC) -arch=$(CUDA_ARCH) -rdc=true -Xcompiler -Wall
build/cuda/%.o: LANGUAGE_FLAG = -x cu
build/hip/%: COMPILER = $(HIPCC) --offload-arch=$(HIP_ARCH) -fgpu-rdc -Wall

build/%/series: build/%/main.o build/%/sum.o build/%/libterm.a
	$(COMPILER) $(filter %.o,$^) -L$(@D) -lterm -o $@

build/%/libterm.a: build/%/term.o
	$(AR) rcs $@ $^

.SECONDEXPANSION:
build/%.o: $$(notdir $$*).cpp
	@mkdir -p $(@D)
	$(COMPILER) $(CXXFLAGS) -MMD -MP $(LANGUAGE_FLAG) -c $< -o $@

clean:
	rm -rf build

-include $(wildcard build/*/*.d)
