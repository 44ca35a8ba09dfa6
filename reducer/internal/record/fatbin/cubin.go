package fatbin

import (
	"debug/elf"
	"encoding/binary"
	"io"
)

// A Symbol is a kernel or a variable of a module.
type Symbol struct {
	Name   string
	Kernel bool
	Data   []byte // a variable's initial contents, if the runtime is to read them
	Size   uint64
}

// Cubin returns an image for sm_90 that has symbols and no code, which is all
// that LLVM's offload runtime reads of one. Its entry point is the given handle,
// by which the stand-in driver knows it again.
func Cubin(handle uint64, symbols []Symbol) []byte {
	const (
		dataSection, namesSection = 1, 2
		headerBytes, sectionBytes = 64, 64
		symbolBytes               = 24
		cudaABI, cudaABIVersion   = 51, 7
		sm90, addresses64         = 90, 0x400
	)
	var data []byte
	names, table := []byte{0}, []elf.Sym64{{}}
	for _, s := range symbols {
		kind := elf.STT_OBJECT
		if s.Kernel {
			kind = elf.STT_FUNC
		}
		table = append(table, elf.Sym64{
			Name: uint32(len(names)), Info: elf.ST_INFO(elf.STB_GLOBAL, kind), Shndx: dataSection, Value: uint64(len(data)), Size: s.Size,
		})
		names, data = append(append(names, s.Name...), 0), pad(append(data, s.Data...))
	}
	names = pad(names)
	encoded, _ := binary.Append(nil, binary.LittleEndian, table) // the sizes are fixed, here and below

	body := []byte{}
	place := func(section elf.Section64, contents []byte) elf.Section64 {
		section.Off, section.Size, section.Addralign = headerBytes+uint64(len(body)), uint64(len(contents)), 8
		body = append(body, contents...)
		return section
	}
	sections := []elf.Section64{
		{},
		place(elf.Section64{Type: uint32(elf.SHT_PROGBITS), Flags: uint64(elf.SHF_ALLOC)}, data),
		place(elf.Section64{Type: uint32(elf.SHT_STRTAB)}, names),
		place(elf.Section64{Type: uint32(elf.SHT_SYMTAB), Link: namesSection, Info: 1, Entsize: symbolBytes}, encoded),
	}
	header := elf.Header64{
		Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_CUDA), Version: uint32(elf.EV_CURRENT), Entry: handle, Flags: sm90 | addresses64,
		Shoff: headerBytes + uint64(len(body)), Ehsize: headerBytes, Shentsize: sectionBytes, Shnum: uint16(len(sections)), Shstrndx: namesSection,
	}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT), cudaABI, cudaABIVersion))
	image, _ := binary.Append(nil, binary.LittleEndian, &header)
	image, _ = binary.Append(append(image, body...), binary.LittleEndian, sections)
	return image
}

// HandleOf returns the entry point of an ELF image, which is the handle if Cubin made it.
func HandleOf(memory io.ReaderAt, address uint64) uint64 {
	r := &reader{memory: memory, base: address}
	if string(r.bytes(0, 4)) != elfMagic {
		return 0
	}
	return r.number(0x18, 8)
}

func pad(data []byte) []byte { return append(data, make([]byte, -len(data)&7)...) }
