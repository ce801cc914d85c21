package flashjudge

import (
	"go/types"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// isPrivate reports whether other modules cannot import a package of this module.
func isPrivate(path string) bool {
	parts := strings.Split(path, "/")
	return parts[0] == "flashjudge" && (slices.Contains(parts, "internal") || slices.Contains(parts, "cmd"))
}

// typeWalker finds the internal types that a user of a declaration can meet.
type typeWalker struct {
	seen  map[types.Type]bool
	found []string
}

// named is a defined type or an alias.
type named interface {
	Obj() *types.TypeName
	TypeArgs() *types.TypeList
}

// use walks a type that a declaration mentions. It stops at exported names, which are checked on their own.
func (w *typeWalker) use(t types.Type) {
	n, ok := t.(named)
	if !ok {
		w.declare(t)
		return
	}
	for arg := range n.TypeArgs().Types() {
		w.use(arg)
	}
	switch name := n.Obj(); {
	case name.Pkg() == nil: // error, any and the like
	case isPrivate(name.Pkg().Path()):
		w.found = append(w.found, t.String())
	case !name.Exported():
		w.declare(t)
	}
}

// declare walks the exported parts of a type.
func (w *typeWalker) declare(t types.Type) {
	if w.seen[t] {
		return
	}
	w.seen[t] = true
	switch t := t.(type) {
	case *types.Alias:
		w.use(t.Rhs())
	case *types.Named:
		w.declare(t.Underlying())
		w.methods(t)
		w.methods(types.NewPointer(t))
	case *types.Interface:
		w.methods(t)
	case *types.Struct:
		for field := range t.Fields() {
			if field.Exported() || field.Embedded() {
				w.use(field.Type())
			}
		}
	case *types.Signature:
		for param := range t.TypeParams().TypeParams() {
			w.use(param.Constraint())
		}
		for _, v := range slices.Concat(slices.Collect(t.Params().Variables()), slices.Collect(t.Results().Variables())) {
			w.use(v.Type())
		}
	case *types.Map:
		w.use(t.Key())
		w.use(t.Elem())
	case interface{ Elem() types.Type }: // a pointer, slice, array or channel
		w.use(t.Elem())
	}
}

func (w *typeWalker) methods(t types.Type) {
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			w.use(method.Type())
		}
	}
}

func TestPublicSignaturesUseNoInternalType(t *testing.T) {
	all, err := packages.Load(&packages.Config{Context: t.Context(), Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil || packages.PrintErrors(all) > 0 || len(all) == 0 {
		t.Fatalf("cannot load the packages: %v", err)
	}
	for _, p := range all {
		if isPrivate(p.PkgPath) {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			object := p.Types.Scope().Lookup(name)
			w := typeWalker{seen: map[types.Type]bool{}}
			if _, isType := object.(*types.TypeName); isType {
				w.declare(object.Type())
			} else {
				w.use(object.Type())
			}
			if object.Exported() && len(w.found) > 0 {
				t.Errorf("%s.%s uses %s", p.PkgPath, name, strings.Join(w.found, ", "))
			}
		}
	}
}
