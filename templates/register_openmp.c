struct device_image {
  const char *begin, *end, *entries_begin, *entries_end;
};

struct description {
  int32_t count;
  struct device_image *images;
  const char *entries_begin, *entries_end;
};

void __tgt_register_lib(struct description *description);
void __tgt_unregister_lib(struct description *description);

/* The image holds one of LLVM's offload binaries for each device. */
struct header {
  uint32_t magic, version;
  uint64_t size, entry_offset;
};

struct header_entry {
  uint64_t kinds_and_flags, strings_offset, string_count, image_offset, image_size;
};

EMBED_IMAGE("@SECTION@", 8);
static struct device_image images[@COUNT@];
static struct description description = {@COUNT@, images, offcc_entries_begin, offcc_entries_end};

enum { ELF_HEADER = 64, ABI_VERSION = 8, MACHINE = 18, FLAGS = 48, CUDA = 190 };

/* CUDA 13 changed the ELF flags of cubins, and older OpenMP runtimes then find no image for any GPU. They look
   only while an image is registered, so for that long a copy wears the old flags. Gives the copy, if any. */
static char *with_old_flags(struct device_image *image) {
  size_t size = image->end - image->begin;
  int is_new_cubin = (unsigned char)image->begin[MACHINE] == CUDA && image->begin[ABI_VERSION] == 8;
  char *copy = is_new_cubin ? malloc(size) : 0;
  if (!copy) return 0;
  __builtin_memcpy(copy, image->begin, size);
  copy[ABI_VERSION] = 7;
  copy[FLAGS] = copy[FLAGS + 1]; /* The architecture. */
  copy[FLAGS + 1] = 5;           /* Unified textures, and 64-bit addresses. */
  image->begin = copy;
  image->end = copy + size;
  return copy;
}

static void unload(void) { __tgt_unregister_lib(&description); }

ON_LOAD static void load(void) {
  const char *binary = offcc_image;
  const char *originals[@COUNT@];
  char *copies[@COUNT@];
  for (int index = 0; index < description.count; index++) {
    const struct header *header = (const void *)binary;
    const struct header_entry *entry = (const void *)(binary + header->entry_offset);
    const char *begin = binary + entry->image_offset;
    images[index] = (struct device_image){begin, begin + entry->image_size, offcc_entries_begin, offcc_entries_end};
    originals[index] = begin;
    copies[index] = with_old_flags(&images[index]);
    binary += header->size;
  }
  __tgt_register_lib(&description);
  for (int index = 0; index < description.count; index++)
    if (copies[index]) __builtin_memcpy(copies[index], originals[index], ELF_HEADER);
  /* After registering, so that this runs before the runtime's own clean-up. */
  atexit(unload);
}
