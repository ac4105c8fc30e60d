// Command protoimage compiles a folder of protobuf files into an image for buf.
//
// It takes their imports from the Go packages linked in here, so that
// generating code needs no schema registry, only Go modules.
package main

import (
	"context"
	"io/fs"
	"log"
	"os"

	_ "buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: protoimage FOLDER IMAGE")
	}
	if err := compile(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func compile(folder, imageFile string) error {
	names, err := fs.Glob(os.DirFS(folder), "*/*/*.proto")
	if err != nil {
		return err
	}
	compiler := protocompile.Compiler{
		SourceInfoMode: protocompile.SourceInfoStandard,
		Resolver: protocompile.CompositeResolver{
			&protocompile.SourceResolver{ImportPaths: []string{folder}},
			protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
				file, err := protoregistry.GlobalFiles.FindFileByPath(name)
				return protocompile.SearchResult{Desc: file}, err
			}),
		},
	}
	files, err := compiler.Compile(context.Background(), names...)
	if err != nil {
		return err
	}
	var image descriptorpb.FileDescriptorSet
	added := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) {
		if added[file.Path()] {
			return
		}
		added[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i))
		}
		image.File = append(image.File, protodesc.ToFileDescriptorProto(file))
	}
	for _, file := range files {
		add(file)
	}
	data, err := proto.Marshal(&image)
	if err != nil {
		return err
	}
	return os.WriteFile(imageFile, data, 0o600)
}
