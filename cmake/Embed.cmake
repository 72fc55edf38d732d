# Writes OUTPUT, a C++ file that holds the text of each of FILES.
set(entries)
foreach(name IN LISTS FILES)
  file(READ ${name} text)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"device/kernel.h\"

std::span<const pixlane::detail::EmbeddedFile> pixlane::detail::embedded_files() {
  static constexpr EmbeddedFile kFiles[] = {
${entries}  };
  return kFiles;
}
")
