/* The functions, data, vtables and type information of namespace tangram. Structs of options cross
   into the library, so programs are tied to the minor version that they were built with. */
TANGRAM_0.1 {
  global:
    _ZN7tangram*;
    _ZNK7tangram*;
    _ZT[ISV]N7tangram*;
  local:
    *;
};
