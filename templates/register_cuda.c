void __cudaRegisterFatBinaryEnd(void **module);

EMBED_IMAGE(".nv_fatbin,\"a\"", 8);
static struct wrapper wrapper __attribute__((section(".nvFatBinSegment"))) = {0x466243b1, 1, offcc_image, 0};
static void **module;

/* CUDA 12 removed texture and surface references, and clang has no managed variables for CUDA. */
static void register_special(void **unused, const struct entry *entry) { (void)unused, (void)entry; }

/* Objects from nvcc register their own symbols, each from its constructor. nvlink lists them. */
#define DEFINE_REGISTER_FUNC(id) \
  void __cudaRegisterLinkedBinary##id(void (*callback)(void **)) { callback(module); }
#include "@CALLBACKS@"

static void unload(void) { __cudaUnregisterFatBinary(module); }

/* This object is merged last, so this runs after those constructors. */
__attribute__((constructor)) static void finish(void) {
  if (NUM_PRELINKED_OBJECTS) __cudaRegisterFatBinaryEnd(module);
}

ON_LOAD static void load(void) {
  module = __cudaRegisterFatBinary(&wrapper);
  /* Not a destructor, which would run after the runtime has shut down. */
  atexit(unload);
  register_entries(module);
  if (!NUM_PRELINKED_OBJECTS) __cudaRegisterFatBinaryEnd(module);
}
