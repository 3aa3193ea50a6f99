package documents

import (
	"archive/zip"
	"bytes"
	"fmt"
	"html"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpsandbox/mcp-sandbox/domain"
	"github.com/mcpsandbox/mcp-sandbox/domain/document"
	"github.com/mcpsandbox/mcp-sandbox/test/sample"
)

// PDF files are tested on the built binary, since compiling PDFium under the race detector takes a minute.

func extract(name, content string, selection document.Selection) (document.Text, error) {
	return new(parsers).extract(bytesOf(content), document.Detect(name, []byte(content)), selection)
}

func markdownOf(t *testing.T, name, content string) string {
	t.Helper()
	text, err := extract(name, content, document.Selection{})
	require.NoError(t, err, name)
	return text.Markdown
}

func TestFilesThatLibreOfficeWroteAreInReadingOrder(t *testing.T) {
	const lease = `# Lease

First paragraph with a [link](https://example.org/x) and café.[^footnote%d]

## Terms

1. One
  a. Sub a
  b. Sub b
2. Two
- Bullet

| Item | Cost | When |
|---|---|---|
| Rent \| due | 900 | May |
| Merged |  | June |

Last paragraph. Привет 日本語

[^footnote%[1]d]: A footnote.
`
	const costs = `<!-- sheet "costs" -->

| Item | Date | Moment | Time | Share | Price | Paid | Sum |
|---|---|---|---|---|---|---|---|
| Rent | 2024-03-01 | 2024-03-01T13:30:00 | 13:30:00 | 12.5%% | 900.5 %s | true | 0.3 |
|  |  |  |  |  |  |  | last |
`
	for name, want := range map[string]string{
		"lease.odt": fmt.Sprintf(lease, 1), "lease.docx": fmt.Sprintf(lease, 2), "costs.ods": fmt.Sprintf(costs, "USD"), "costs.xlsx": fmt.Sprintf(costs, "$"),
	} {
		content, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		assert.Equal(t, want, markdownOf(t, name, string(content)), name)
		assert.Equal(t, want, markdownOf(t, "download", string(content)), "%s without its extension", name)
	}
}

const wordBody = `<p><pPr><pStyle val="Titre2"/></pPr><r><t>Form</t></r></p>
<p><r><t>Pay </t></r><del><r><delText>nine</delText></r></del><ins><r><t>ten</t></r></ins><r><commentReference id="0"/></r>
<r><instrText>PAGE</instrText></r><AlternateContent><Choice><txbxContent><p><r><t>Boxed</t></r></p></txbxContent></Choice>
<Fallback><txbxContent><p><r><t>Boxed</t></r></p></txbxContent></Fallback></AlternateContent></p>
<sdt><sdtContent><p><r><t>Ada</t><tab/><fldChar><ffData><checkBox><default val="0"/><checked/></checkBox></ffData></fldChar>
<fldChar><ffData><ddList><result val="1"/><listEntry val="red"/><listEntry val="blue"/></ddList></ffData></fldChar></r></p></sdtContent></sdt>
<p><pPr><numPr><numId val="1"/></numPr></pPr><r><t>Scope</t></r></p><p><pPr><numPr><ilvl val="1"/><numId val="1"/></numPr></pPr><r><t>Part</t></r></p>
<p><pPr><numPr><numId val="2"/></numPr></pPr><r><t>Anew</t></r></p>`

func wordParts() sample.Parts {
	parts := sample.DOCXParts(wordBody)
	parts["word/_rels/document.xml.rels"] = sample.Relations("styles", "s.xml", "numbering", "n.xml", "comments", "c.xml", "header", "h.xml", "header", "h.xml")
	parts["word/s.xml"] = `<styles><style styleId="Titre2"><basedOn val="B"/></style><style styleId="B"><name val="heading 2"/><basedOn val="Titre2"/></style></styles>`
	parts["word/n.xml"] = `<numbering><abstractNum abstractNumId="0"><lvl ilvl="0"><start val="4"/><numFmt val="upperRoman"/><lvlText val="%1."/></lvl>
		<lvl ilvl="1"><lvlText val="%1.%2"/></lvl></abstractNum><num numId="1"><abstractNumId val="0"/></num>
		<num numId="2"><abstractNumId val="0"/><lvlOverride ilvl="0"><startOverride val="1"/></lvlOverride></num></numbering>`
	parts["word/c.xml"] = `<comments><comment id="0" author="Bo"><p><r><t>Agreed</t></r></p></comment></comments>`
	parts["word/h.xml"] = `<hdr><p><r><t>Draft</t></r></p></hdr>`
	return parts
}

func TestAWordDocumentReadsAsItShows(t *testing.T) {
	assert.Equal(t, "## Form\n\nPay ten[^comment0]\n\nBoxed\n\nAda\t[x]blue\n\nIV. Scope\n  IV.1 Part\nI. Anew\n\n[^comment0]: Bo: Agreed\n\n<!-- header -->\nDraft\n",
		markdownOf(t, "a.docx", sample.Zip(wordParts())))
}

func TestAWordListTakesItsLevelsFromItsStyleAndItsOverrides(t *testing.T) {
	var body string
	for _, list := range []int{1, 1, 3, 2, 4} {
		body += fmt.Sprintf(`<p><pPr><numPr><numId val="%d"/></numPr></pPr><r><t>x</t></r></p>`, list)
	}
	parts := sample.DOCXParts(body)
	parts["word/_rels/document.xml.rels"] = sample.Relations("styles", "s.xml", "numbering", "n.xml")
	parts["word/s.xml"] = `<styles><style styleId="Legal"><pPr><numPr><numId val="2"/></numPr></pPr></style></styles>`
	parts["word/n.xml"] = `<numbering><abstractNum abstractNumId="0"><numStyleLink val="Legal"/></abstractNum>
		<abstractNum abstractNumId="1"><styleLink val="Legal"/><lvl ilvl="0"><lvlText val="%1."/></lvl></abstractNum>
		<abstractNum abstractNumId="2"><numStyleLink val="Missing"/></abstractNum>
		<num numId="1"><abstractNumId val="0"/></num><num numId="2"><abstractNumId val="1"/></num><num numId="4"><abstractNumId val="2"/></num>
		<num numId="3"><abstractNumId val="1"/><lvlOverride ilvl="0"><lvl ilvl="0"><numFmt val="lowerLetter"/><lvlText val="(%1)"/></lvl></lvlOverride></num></numbering>`
	assert.Equal(t, "1. x\n2. x\n(c) x\n4. x\n- x\n", markdownOf(t, "a.docx", sample.Zip(parts)))
}

func slideParts() sample.Parts {
	parts := sample.PPTXParts(sample.Shape("body", "Point")+sample.Shape("title", "First")+sample.Shape("sldNum", "1"), `<grpSp><chart r:id="r2"/></grpSp>`)
	parts["ppt/slides/_rels/slide1.xml.rels"] = sample.Relations("notesSlide", "../n.xml", "chart", "/ppt/c.xml")
	parts["ppt/n.xml"] = "<notes>" + sample.Shape("body", "Say this") + "</notes>"
	parts["ppt/c.xml"] = `<chartSpace><ser><tx><v>Sales</v></tx><cat><pt idx="0"><v>May</v></pt></cat><val><pt idx="0"><v>7</v></pt></val></ser></chartSpace>`
	return parts
}

const openSlides = `<page><frame><text-box><list><list-item><p>Point</p></list-item></list></text-box></frame>
<frame class="title"><text-box><p>First</p></text-box></frame></page><page><notes><frame><text-box><p>Say this</p></text-box></frame></notes></page>`

func TestSlidesComeInTheirOrderWithTitlesFirst(t *testing.T) {
	const first, notes = "<!-- slide 1 -->\n\n# First\n\n- Point\n\n<!-- slide 2 -->\n\n", "<!-- notes -->\nSay this\n"
	deck := sample.Zip(slideParts())
	assert.Equal(t, first+"<!-- chart -->\n\n|  | Sales |\n|---|---|\n| May | 7 |\n\n"+notes, markdownOf(t, "a.pptx", deck))
	assert.Equal(t, first+notes, markdownOf(t, "a.odp", sample.Zip(sample.OpenDocumentParts("presentation", openSlides))))

	second, err := extract("a.pptx", deck, document.Selection{Pages: document.Pages{{First: 2, Last: 9}}})
	require.NoError(t, err)
	assert.Equal(t, []document.Mark{{Place: document.Place{Unit: document.Slide, Number: 2}, Line: 1}}, second.Marks)
	_, err = extract("a.pptx", deck, document.Selection{Pages: document.Pages{{First: 3, Last: 3}}})
	assert.ErrorContains(t, err, "no slide 3; the last is 2")
}

func TestEachLevelOfASlidesListCountsForItself(t *testing.T) {
	item := func(level int, bullet string) string {
		return fmt.Sprintf(`<p><pPr lvl="%d">%s</pPr><r><t>x</t></r></p>`, level, bullet)
	}
	const number, fifth, dot = `<buAutoNum type="arabicPeriod"/>`, `<buAutoNum type="arabicPeriod" startAt="5"/>`, "<buChar/>"
	shape := "<sp>" + item(0, number) + item(1, number) + item(1, number) + item(0, number) + item(1, number) + item(1, dot) + item(0, number) +
		item(0, dot) + item(0, number) + item(0, fifth) + "<p/>" + item(0, fifth) + item(99, number) + "</sp>"
	assert.Equal(t, "<!-- slide 1 -->\n\n1. x\n  1. x\n  2. x\n2. x\n  1. x\n  - x\n3. x\n- x\n1. x\n5. x\n6. x\n"+strings.Repeat("  ", 8)+"1. x\n",
		markdownOf(t, "a.pptx", sample.Zip(sample.PPTXParts(shape))))
}

func formatted(code, value string) sample.Parts {
	parts := sample.XLSXParts(sample.Sheet{Name: "S"})
	parts["xl/styles.xml"] = `<s><numFmts><numFmt numFmtId="164" formatCode='` + code + `'/></numFmts><cellXfs><xf numFmtId="164"/></cellXfs></s>`
	parts["xl/sheet1.xml"] = `<w><row><c r="A1"><v>` + value + "</v></c></row></w>"
	return parts
}

func TestANumberFormatGivesANumberItsMeaning(t *testing.T) {
	for _, c := range [][3]string{
		{"d/m/yy", "45352", "2024-03-01"}, {"mmm", "45352", "2024-03-01"}, {`yyyy"年"m"月"`, "59", "1900-02-28"}, {"[$-409]h:mm AM/PM", "0.5625", "13:30:00"},
		{"mm:ss", "0.001", "00:01:26.400"}, {"[h]:mm", "1.5", "36:00:00"}, {"d/m/yy", "-1", "-1"}, {"0.0%", "0.07", "7%"}, {"00000", "123", "00123"},
		{`0 "days"`, "3", "3"}, {"[Red]0.00E+00", "1E3", "1000"}, {"#,##0.00 [$€-407]", "5", "5 €"}, {"General", "1234567890123456", "1234567890123456"},
	} {
		assert.Contains(t, markdownOf(t, "a.xlsx", sample.Zip(formatted(c[0], c[1]))), "| "+c[2]+" |", c[0])
	}
	mac := formatted("d/m/yy", "0")
	mac["xl/styles.xml"] = strings.NewReplacer("<cellXfs>", "<cellStyleXfs><xf/></cellStyleXfs><cellXfs>",
		"</s>", `<dxfs><dxf><numFmt numFmtId="164" formatCode="0%"/></dxf></dxfs></s>`).Replace(mac["xl/styles.xml"])
	mac["xl/workbook.xml"] = strings.Replace(mac["xl/workbook.xml"], "</sheets>", "</sheets><extLst><workbookPr/></extLst>", 1)
	mac["xl/workbook.xml"] = strings.Replace(mac["xl/workbook.xml"], "<sheets>", `<workbookPr date1904="1"/><sheets>`, 1)
	assert.Contains(t, markdownOf(t, "a.xlsx", sample.Zip(mac)), "| 1904-01-01 |")
}

func TestTimesKeepTheirMilliseconds(t *testing.T) {
	for _, c := range [][3]string{
		{"mm:ss.00", "9.6597222222222221E-4", "00:01:23.460"}, {"[h]:mm:ss.000", "-1.0000000115740741", "-24:00:00.001"}, {"[h]:mm", "-1E-12", "00:00:00"},
		{"d/m/yy h:mm", "45352.562505787036", "2024-03-01T13:30:00.500"}, {"d/m/yy h:mm", "45352.3333333333", "2024-03-01T08:00:00"},
		{"h:mm", "0.33333333333333331", "08:00:00"}, {"d/m/yy", "45352.9999999999", "2024-03-02"},
	} {
		assert.Contains(t, markdownOf(t, "a.xlsx", sample.Zip(formatted(c[0], c[1]))), "| "+c[2]+" |", c[1])
	}
	assert.Contains(t, markdownOf(t, "a.ods", sample.Zip(sample.OpenDocumentParts("spreadsheet", `<table><table-row>
		<table-cell value-type="time" time-value="PT00H01M23.46S"/><table-cell value-type="time" time-value="PT07H59M59.999999997S"/>
		<table-cell value-type="date" date-value="2024-03-01T00:00:00.25"/></table-row></table>`))), "| 00:01:23.460 | 08:00:00 | 2024-03-01T00:00:00.250 |")
}

var notebookJSON = `{"metadata": {"language_info": {"name": "python"}}, "cells": [{"cell_type": "markdown", "source": ["# Title\n", "Text"]},
{"cell_type": "code", "source": "plot()", "outputs": [{"text": ["` + strings.Repeat("x", 5000) + `end\n"]},
{"data": {"text/plain": "<Figure>", "image/png": "iVBORw0K"}}, {"ename": "KeyError", "evalue": "k"}]}]}`

func TestANotebookLosesItsBulkyOutputs(t *testing.T) {
	text := markdownOf(t, "a.ipynb", notebookJSON)
	assert.Contains(t, text, "<!-- cell 1 -->\n\n# Title\nText\n\n<!-- cell 2 -->\n\n```python\nplot()\n```\n")
	assert.Contains(t, text, "end\n<Figure>\nKeyError: k\n```\n\n<!-- output left out: image/png -->\n")
	assert.Less(t, len(text), 2500)
}

// claiming is a zip whose last part claims to unpack to a size.
func claiming(parts sample.Parts, name string, size uint64, flags uint16) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for other, content := range parts {
		if other != name {
			entry, _ := archive.Create(other)
			_, _ = entry.Write([]byte(content))
		}
	}
	entry, _ := archive.CreateRaw(&zip.FileHeader{Name: name, Flags: flags, CompressedSize64: uint64(len(parts[name])), UncompressedSize64: size})
	_, _ = entry.Write([]byte(parts[name]))
	_ = archive.Close()
	return packed.String()
}

func TestAZipIsListedAndNeverUnpacked(t *testing.T) {
	text := markdownOf(t, "a.zip", claiming(sample.Parts{"../a.txt": "abc", "vast": ""}, "vast", 1<<40, 1))
	assert.Contains(t, text, "| ../a.txt | 3 |")
	assert.Contains(t, text, "| vast (encrypted) | 1099511627776 |")
}

func TestABadFileGetsAClearError(t *testing.T) {
	const main = "word/document.xml"
	good, locked := sample.DOCX("text"), sample.OpenDocumentParts("text", "")
	locked["META-INF/manifest.xml"] = "<manifest><file-entry><encryption-data/></file-entry></manifest>"
	unclosed := sample.DOCXParts("")
	unclosed[main] = "<document><body><p>"
	book := func(row string) string {
		return sample.Zip(sample.OpenDocumentParts("spreadsheet", "<table>"+row+"</table>"))
	}
	for _, c := range []struct {
		name, content string
		code          domain.Code
		says          string
	}{
		{"cut.docx", good[:len(good)/2], domain.InvalidArgument, "damaged"},
		{"empty.xlsx", "", domain.InvalidArgument, "damaged"},
		{"other.docx", sample.Zip(sample.Parts{"a": "b"}), domain.InvalidArgument, "holds no document"},
		{"unclosed.docx", sample.Zip(unclosed), domain.InvalidArgument, "damaged"},
		{"entity.docx", sample.Zip(sample.DOCXParts(`<!DOCTYPE d [<!ENTITY e SYSTEM "a.txt">]><p>&e;</p>`)), domain.InvalidArgument, "damaged"},
		{"bad.ipynb", "{", domain.InvalidArgument, "damaged"},
		{"locked.docx", "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", domain.InvalidArgument, "encrypted"},
		{"zipped.docx", claiming(sample.DOCXParts(""), main, 10, 1), domain.InvalidArgument, "encrypted"},
		{"locked.odt", sample.Zip(locked), domain.InvalidArgument, "encrypted"},
		{"vast.docx", claiming(sample.DOCXParts(""), main, 1<<30, 0), domain.FileTooLarge, "unpacks to more than 256 MB"},
		{"liar.docx", claiming(sample.DOCXParts(""), main, 10, 0), domain.InvalidArgument, "damaged"},
		{"deep.docx", sample.Zip(sample.DOCXParts(strings.Repeat("<p>", 300))), domain.FileTooLarge, "nested more than 256"},
		{"wide.ods", book(`<table-row><table-cell number-columns-repeated="2000000000"><p>x</p></table-cell></table-row>`), domain.FileTooLarge, "16384 columns"},
		{"tall.ods", book(`<table-row number-rows-repeated="2000000000"><table-cell><p>x</p></table-cell></table-row>`), domain.FileTooLarge, "1048576 rows"},
	} {
		_, err := extract(c.name, c.content, document.Selection{})
		require.ErrorIs(t, err, c.code, c.name)
		assert.ErrorContains(t, err, c.says, c.name)
	}
}

func TestTextPastTheLimitIsCut(t *testing.T) {
	text, err := extract("a.ods", sample.Zip(sample.OpenDocumentParts("spreadsheet", `<table name="A"><table-row number-rows-repeated="1000000"><table-cell><p>`+
		strings.Repeat("é", 10_000)+`</p></table-cell></table-row></table><table name="B"/>`)), document.Selection{})
	require.NoError(t, err)
	assert.True(t, text.Cut)
	assert.Len(t, text.Marks, 1)
	assert.Less(t, len(text.Markdown), 17<<20)
	assert.True(t, utf8.ValidString(text.Markdown))
}

// holdsUp checks what must be true of any file: a worded error, or valid text whose marks are on their lines.
func holdsUp(t *testing.T, name, content string) {
	text, err := extract(name, content, document.Selection{})
	if err != nil {
		require.NotEqual(t, domain.Internal, domain.Explain(err).Code, "%v", err)
		return
	}
	require.True(t, utf8.ValidString(text.Markdown))
	lines := strings.Split(text.Markdown, "\n")
	for _, mark := range text.Marks {
		require.True(t, text.Cut || strings.HasPrefix(lines[mark.Line-1], "<!-- "+string(mark.Place.Unit)), "%+v", mark)
	}
}

// fuzzParts changes one part at a time, since a change to the packed bytes would seldom get past the checksum.
func fuzzParts(f *testing.F, name string, parts sample.Parts) {
	for part, content := range parts {
		f.Add(part, content)
	}
	f.Fuzz(func(t *testing.T, part, content string) {
		changed := sample.Parts{}
		for other := range parts {
			if changed[other] = parts[other]; other == part {
				changed[other] = content
			}
		}
		holdsUp(t, name, sample.Zip(changed))
	})
}

func FuzzDOCX(f *testing.F) { fuzzParts(f, "a.docx", wordParts()) }
func FuzzPPTX(f *testing.F) { fuzzParts(f, "a.pptx", slideParts()) }
func FuzzXLSX(f *testing.F) {
	fuzzParts(f, "a.xlsx", formatted(`[$€-407]d/m/yy "x"\ h:mm;[>5]0.0%_);@`, "45352.5"))
}

func FuzzOpenDocument(f *testing.F) {
	f.Add("presentation", openSlides)
	f.Add("text", `<h outline-level="2">A<s c="3"/><note><note-body><p>B</p></note-body></note></h><list><list-item><p>C</p></list-item></list>`)
	f.Add("spreadsheet", `<table><table-row number-rows-repeated="2"><table-cell value-type="time" time-value="PT1H" number-columns-repeated="2"/></table-row></table>`)
	f.Fuzz(func(t *testing.T, kind, body string) {
		holdsUp(t, "a.odt", sample.Zip(sample.OpenDocumentParts(kind, body)))
	})
}

func FuzzNotebook(f *testing.F) {
	f.Add(strings.ReplaceAll(notebookJSON, "xxxxxxxxxx", ""))
	f.Fuzz(func(t *testing.T, content string) {
		if !strings.HasPrefix(content, "%PDF-") {
			holdsUp(t, "a.ipynb", content)
		}
	})
}

func FuzzZip(f *testing.F) {
	f.Add(sample.DOCX("a")[4:])
	f.Add(sample.Zip(sample.Parts{"caf\x82": "a"})[4:])
	f.Fuzz(func(t *testing.T, rest string) { holdsUp(t, "a.zip", "PK\x03\x04"+rest) })
}

func FuzzNumberFormat(f *testing.F) {
	f.Add(`[$€-407]d/m/yy "x"\ h:mm AM/PM;[>5]0.0%_);[h]*-@`)
	f.Fuzz(func(t *testing.T, code string) {
		holdsUp(t, "a.xlsx", sample.Zip(formatted(html.EscapeString(code), "45352.5")))
	})
}
