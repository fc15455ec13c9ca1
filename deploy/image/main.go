// Command image packs Linux builds of assay into a container image, without an engine or a base image.
//
//	image FILE VERSION ARCHITECTURE=PROGRAM...
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// repository is the chart's default.
const repository = "localhost/assay"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 3 {
		return errors.New("usage: image FILE VERSION ARCHITECTURE=PROGRAM")
	}
	file, version := args[0], args[1]
	var images []v1.Image
	for _, arg := range args[2:] {
		architecture, path, ok := strings.Cut(arg, "=")
		if !ok {
			return fmt.Errorf("%s is not ARCHITECTURE=PROGRAM", arg)
		}
		program, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		image, err := newImage(program, architecture, version)
		if err != nil {
			return err
		}
		images = append(images, image)
	}
	name := repository + ":" + version
	if err := writeArchive(file, name, images); err != nil {
		return err
	}
	fmt.Printf("%s holds %s\n", file, name)
	return nil
}
