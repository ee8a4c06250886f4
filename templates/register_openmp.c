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

static void unload(void) { __tgt_unregister_lib(&description); }

ON_LOAD static void load(void) {
  const char *binary = offcc_image;
  for (int index = 0; index < description.count; index++) {
    const struct header *header = (const void *)binary;
    const struct header_entry *entry = (const void *)(binary + header->entry_offset);
    const char *begin = binary + entry->image_offset;
    images[index] = (struct device_image){begin, begin + entry->image_size, offcc_entries_begin, offcc_entries_end};
    binary += header->size;
  }
  __tgt_register_lib(&description);
  /* After registering, so that this runs before the runtime's own clean-up. */
  atexit(unload);
}
