import ij.IJ;
import ij.ImagePlus;
import ij.gui.OvalRoi;
import ij.gui.PointRoi;
import ij.gui.Roi;
import ij.io.FileSaver;
import ij.io.RoiDecoder;
import ij.io.RoiEncoder;
import ij.measure.Measurements;
import ij.measure.ResultsTable;
import ij.plugin.filter.Analyzer;
import java.io.File;
import java.io.FileInputStream;
import java.io.PrintStream;
import java.util.zip.ZipInputStream;

/** Runs ImageJ on the images of the current folder, for test_imagej.py. */
public class ImageJ implements Measurements {
    public static void main(String[] photos) throws Exception {
        try (PrintStream out = new PrintStream(new File("read.tsv"), "UTF-8")) {
            for (String photo : photos) {
                ImagePlus image = IJ.openImage(photo);
                try (ZipInputStream zip = new ZipInputStream(new FileInputStream(photo + ".zip"))) {
                    zip.getNextEntry();
                    Roi roi = RoiDecoder.openFromByteArray(zip.readAllBytes());
                    image.setRoi(roi);
                    out.println(roi.getName() + "\t" + image.getStatistics().mean);
                }
                Roi oval = new OvalRoi(20, 30, 20, 10);
                oval.setName("0035-0030");
                RoiEncoder.save(oval, photo + ".roi");
                measure(image, oval, MEAN | CENTROID | RECT, photo + ".csv");
            }
        }
        ImagePlus plain = IJ.openImage("plain.png");
        Roi oval = new OvalRoi(20, 30, 20, 10);
        measure(plain, oval, AREA | CENTROID, "centroid.csv");
        measure(plain, new PointRoi(30, 35), AREA | MEAN | CENTROID | RECT, "point.csv");
        measure(IJ.openImage("dpi.tif"), oval, CENTROID, "dpi.csv");
        Analyzer.setMeasurement(INVERT_Y, true);
        measure(plain, oval, INVERT_Y | MEAN | CENTROID, "upward-mean.csv");
        measure(plain, oval, INVERT_Y | CENTROID | RECT, "upward-box.csv");
        Analyzer.setMeasurement(INVERT_Y, false);

        plain.deleteRoi();
        plain.getCalibration().xOrigin = 5;
        new FileSaver(plain).saveAsTiff("origin.tif");
        measure(plain, oval, CENTROID, "origin.csv");

        ImagePlus mask = IJ.openImage("plain.png");
        mask.getProcessor().threshold(100);
        mask.getProcessor().invertLut();
        new FileSaver(mask).saveAsTiff("mask.tif");
        new FileSaver(mask).saveAsPng("mask.png");
        new FileSaver(mask).saveAsBmp("mask.bmp");
        new FileSaver(mask).saveAsGif("mask.gif");
    }

    static void measure(ImagePlus image, Roi roi, int what, String file) {
        ResultsTable table = new ResultsTable();
        table.showRowNumbers(true);
        image.setRoi(roi);
        new Analyzer(image, what, table).measure();
        table.save(file);
    }
}
