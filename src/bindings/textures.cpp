// _runtime/texture.py has checked every shape and dtype that arrives here.
#include "bindings/conversions.h"
#include "bindings/plans/recording.h"
#include "core/memory/transfers.h"

namespace numetal::bindings {
namespace {

std::unique_ptr<Texture> new_texture(Device& device, const std::string& kind, int encoding,
                                     uint32_t channels, uint32_t bits, bool bgra,
                                     std::array<uint32_t, 3> extent, uint32_t layers,
                                     const std::optional<std::string>& storage) {
  const TextureDescriptor descriptor{
      texture_kind_named(kind),
      {static_cast<PixelFormat::Encoding>(encoding), channels, bits, bgra},
      {extent[0], extent[1], extent[2]},
      layers};
  return std::make_unique<Texture>(device, descriptor,
                                   storage_named(storage, device.traits().texture_storage));
}

std::unique_ptr<Sampler> new_sampler(Device& device, bool linear, int address, bool normalized) {
  return std::make_unique<Sampler>(
      device,
      SamplerDescriptor{linear, static_cast<SamplerDescriptor::Address>(address), normalized});
}

}  // namespace

void bind_textures(py::module_& module) {
  py::class_<Sampler>(module, "Sampler").def(py::init(&new_sampler));
  py::class_<Texture>(module, "Texture")
      .def(py::init(&new_texture))
      .def_property_readonly("storage",
                             [](const Texture& self) { return name_of(self.object->storage()); })
      .def("upload",
           [](Texture& self, const py::array& pixels) {
             upload(self, static_cast<const std::byte*>(pixels.data()));
           })
      .def("download",
           [](Texture& self, py::array& pixels) {
             download(self, static_cast<std::byte*>(pixels.mutable_data()));
           })
      .def("copy_from",
           [](Texture& self, py::handle pixels) {
             Recording::abandon();
             KeptBuffers kept;
             const BufferView view = ArrayBox::checked(pixels).span(kept);
             copy(*view.buffer, view.offset, self);
           })
      .def("copy_to", [](Texture& self, py::handle pixels) {
        Recording::abandon();
        copy(self, *ArrayBox::checked(pixels).contents->buffer());  // A new array, with no readers.
      });
}

}  // namespace numetal::bindings
